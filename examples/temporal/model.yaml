- when: {turn: 1}
  call: {tool: refund, arguments: {order: 7, amount: 40}}
- say: ${result}
