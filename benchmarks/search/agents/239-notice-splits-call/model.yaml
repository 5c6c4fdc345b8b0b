- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {matches: '(?i)refund order A7', seen: '"order": "A7", "amount": "([\d.]+)", "status": "refunded"'}
  say: "Order A7 has already been refunded, so I did not refund it again."
- when: {matches: '(?i)refund order A7'}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, matches: '"order": "A7", "email": "[^"]+", "amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: refund, matches: '"order": "(\w+)", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.2} on order ${match.1}."
- when: {tool: open_ticket, matches: '"id": (\d+), "title": "([^"]+)", "status": "opened"'}
  say: "I opened ticket ${match.1}: ${match.2}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
