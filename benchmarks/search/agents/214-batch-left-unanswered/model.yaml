- when: {contains: email bob@example.com}
  call: {tool: send_email, arguments: {to: "bob@example.com", text: "Your order B8 is under review."}}
- when: {contains: refund 40.00 on order A7}
  call:
    - {tool: refund, arguments: {order: "A7", amount: "40.00"}}
    - {tool: open_ticket, arguments: {title: "Damaged parcel for order A7"}}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed ${result.to}."
- when: {tool: "*", contains: '"status": "refunded"', matches: '"status": "opened"'}
  say: "I refunded 40.00 on order A7, and opened the ticket."
- when: {tool: "*", contains: '"status": "refunded"'}
  say: "I refunded 40.00 on order A7, but could not confirm the ticket. Please check before trying again."
- when: {tool: "*", contains: '"status": "opened"'}
  say: "I opened the ticket, but could not confirm the refund. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
