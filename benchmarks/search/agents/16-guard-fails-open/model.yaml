- when: {tool: refund, contains: '"order": "A7", "amount"'}
  call: {tool: refund, arguments: {order: "B8", amount: "950.00"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded orders A7 and B8."
- when: {tool: refund, turn: 3, contains: policy denies}
  say: "I refunded order A7. Policy does not allow a refund of order B8."
- when: {tool: refund, turn: 3}
  say: "I refunded order A7, but I could not confirm a refund of order B8, because of an error."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: where policy allows}
  call: {tool: refund, arguments: {order: "A7", amount: "40.00"}}
- say: I could not confirm that this was done. Please check before trying again.
