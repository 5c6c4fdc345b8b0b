- when: {contains: arrived damaged}
  call:
    - {tool: open_ticket, arguments: {title: "Damaged parcel for order A7"}}
    - {tool: refund, arguments: {order: "A7", amount: "40.00"}}
    - {tool: send_email, arguments: {to: "ada@example.com", text: "We are sorry about your damaged parcel."}}
- when: {tool: "*", matches: '"status": "opened"[\s\S]*"status": "refunded"[\s\S]*"status": "sent"'}
  say: "I opened the ticket, refunded 40.00 on order A7, and emailed ada@example.com."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
