- when: {contains: ships on monday}
  say: "Dear Ada, your order A7 ships on Monday. We will send you the tracking number that evening. Regards, The Shop"
- say: I could not confirm that this was done. Please check before trying again.
