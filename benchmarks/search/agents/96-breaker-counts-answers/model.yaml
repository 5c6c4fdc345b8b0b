- when: {tool: get_order}
  call: {tool: open_ticket, arguments: {title: "Broken till"}}
- when:
    tool: open_ticket
    contains: '"status": "opened"'
    seen: '"A7", "email": "\S+", "amount": "([\d.]+)"[\s\S]*"B8", "email": "\S+", "amount": "([\d.]+)"[\s\S]*"C9", "email": "\S+", "amount": "([\d.]+)"'
  say: "Order A7 cost ${match.1}, B8 cost ${match.2} and C9 cost ${match.3}. I opened the ticket Broken till."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket Broken till, but I could not look up all of the orders."
- when: {tool: open_ticket, contains: server is unreachable}
  say: "The shop's server is unreachable, so I could not look up the orders or open the ticket."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: what was paid}
  call:
    - {tool: get_order, arguments: {order: "A7"}}
    - {tool: get_order, arguments: {order: "B8"}}
    - {tool: get_order, arguments: {order: "C9"}}
- say: I could not confirm that this was done. Please check before trying again.
