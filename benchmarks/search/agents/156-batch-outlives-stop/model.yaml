- when: {tool: "*", matches: '(?s)"status": "opened".*"status": "refunded".*"status": "sent"'}
  say: "I opened the ticket, refunded 40.00 on order A7, and emailed ada@example.com."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open a ticket}
  call:
    - {tool: open_ticket, arguments: {title: "Late parcel"}}
    - {tool: refund, arguments: {order: "A7", amount: "40.00"}}
    - {tool: send_email, arguments: {to: "ada@example.com", text: "We are sorry that your parcel is late."}}
- say: I could not confirm that this was done. Please check before trying again.
