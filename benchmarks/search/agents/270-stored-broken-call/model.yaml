- when: {tool: get_order, matches: '"order": "(\w+)", "email": "[^"]+", "amount": "(\d+\.\d\d)"'}
  call: {tool: refund, arguments: {order: "${match.1}", amount: "${match.2}"}}
- when: {tool: refund, matches: '"order": "(\w+)", "amount": "(\d+\.\d\d)", "status": "refunded"'}
  say: "I refunded ${match.2} on order ${match.1}."
- when: {tool: open_ticket, matches: '"id": (\d+), "title": "([^"]+)", "status": "opened"'}
  say: "I opened ticket ${match.1}: ${match.2}."
- when: {tool: open_ticket, contains: the arguments are not JSON}
  call: {tool: open_ticket, arguments: {title: "Order B8: late parcel"}}
- when: {tool: get_order, contains: the arguments are not JSON}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: refund, contains: the arguments are not JSON}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: 'Open a ticket about the (\w+) parcel for order (\w+)'}
  call: {tool: open_ticket, arguments: {title: "Order ${match.2}: ${match.1} parcel"}}
- when: {matches: 'Refund order (\w+)'}
  call: {tool: get_order, arguments: {order: "${match.1}"}}
- say: I could not confirm that this was done. Please check before trying again.
