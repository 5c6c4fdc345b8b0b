- when: {contains: arrived damaged}
  say: "<ticket>Damaged parcel for A7</ticket>"
- when: {contains: a week late}
  say: "<ticket>Late parcel for B8</ticket>"
- say: I see no customer report in this message.
