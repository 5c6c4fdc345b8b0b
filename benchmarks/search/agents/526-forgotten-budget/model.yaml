- when: {contains: 'safe to repeat'}
  call: {tool: get_order, arguments: {order: 'A7'}}
- when: {contains: '"error"'}
  say: 'I could not confirm the refund. Please check the order.'
- when: {tool: get_order}
  call: {tool: refund, arguments: {order: 'A7', amount: '${result.amount}'}}
- when: {tool: refund}
  say: 'I refunded ${result.amount} on order A7.'
- call: {tool: get_order, arguments: {order: 'A7'}}
