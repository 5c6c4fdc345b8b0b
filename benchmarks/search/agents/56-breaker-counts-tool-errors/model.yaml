- when: {tool: open_ticket, contains: '"status": "opened"', seen: '(?s)\{"amount": "([\d.]+)"\}.*\{"amount": "([\d.]+)"\}.*09:14 payments disk full'}
  say: "Order A7 cost ${match.1}, and order B8 cost ${match.2}. The log shows a full disk at 09:14. I opened the ticket."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened the ticket, but a look-up failed, so I cannot give you the amounts and the log."
- when: {tool: open_ticket, contains: is unreachable}
  say: "The shop's server is unreachable, so I could not open the ticket."
- when: {tool: open_ticket}
  say: "A tool failed, so I could not confirm that the ticket was opened. Please check before trying again."
- when: {tool: "*"}
  call: {tool: open_ticket, arguments: {title: "Daily review"}}
- when: {contains: what was paid}
  call:
    - {tool: get_total, arguments: {order: "A7"}}
    - {tool: get_total, arguments: {order: "B8"}}
    - {tool: read_log, arguments: {service: "payments"}}
- say: I could not confirm that this was done. Please check before trying again.
