- when: {contains: will arrive on friday}
  say: "Dear customer, your order A7 will arrive on Friday. Thank you for your patience. Kind regards, the shop"
- say: I cannot tell what the email should say.
