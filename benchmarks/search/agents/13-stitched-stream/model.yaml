- when: {contains: closed on Monday}
  say: "Dear customers, the shop is closed on Monday. We open again on Tuesday at nine, and orders ship as usual."
- say: I could not confirm that this was done. Please check before trying again.
