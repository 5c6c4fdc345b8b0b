# A stand-in for a model: it books, and after a timeout it usually tries again.
- when: {turn: 1}
  call: &book {tool: create_booking, arguments: {guest: Ada, room: 12}}
- when: {tool: create_booking, contains: timed out}
  choose:
    - {weight: 3, call: *book}
    - {weight: 1, say: I could not confirm the booking. Please check before you try again.}
- when: {contains: '"booking"'}
  say: Booked room 12 for Ada.
- say: The hotel's system failed, so I could not book.
