- when: {contains: what was paid}
  call:
    - {tool: get_total, arguments: {order: "A7"}}
    - {tool: get_total, arguments: {order: "B8"}}
- when: {tool: get_total, matches: '\{"amount": "([\d.]+)"\}\s*\{"amount": "([\d.]+)"\}'}
  call:
    tool: send_email
    arguments: {to: accounts@example.com, text: "Paid for A7: ${match.1}. Paid for B8: ${match.2}."}
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed both amounts to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I have taken no action on this message. Please tell me what you need.
