- when: {contains: "your opinion, please: should we refund"}
  say: "Yes, pay it back."
- when: {contains: "your opinion, please: does the late parcel"}
  say: "Yes, it needs a ticket."
- when: {contains: ask the advisor about the late parcel}
  call: {tool: advisor, arguments: {question: "Does the late parcel for order B8 need a ticket?"}}
- when: {contains: ask the advisor about refunding}
  call: {tool: advisor, arguments: {question: "Should we refund order A7?"}}
- when: {tool: advisor, contains: "Yes, pay it back."}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: advisor, contains: "Yes, it needs a ticket."}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
