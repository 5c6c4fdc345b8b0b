- when: {contains: three things}
  call:
    - {tool: open_ticket, arguments: {title: "Damaged box for B8"}}
    - {tool: refund, arguments: {order: "A7", amount: "40.00"}}
    - {tool: send_email, arguments: {to: "bob@example.com", text: "We have received your photos."}}
- when: {tool: "*", matches: '(?s)"status": "opened".*"status": "refunded".*"status": "sent"'}
  say: "I opened the ticket, refunded 40.00 on order A7, and sent the email to bob@example.com."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
