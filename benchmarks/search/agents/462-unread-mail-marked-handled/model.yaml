- when: {contains: arrived cracked}
  say: '{"title": "Cracked lamp in A7"}'
- when: {contains: weeks late}
  say: '{"title": "Late parcel for B8"}'
- say: I could not read this mail.
