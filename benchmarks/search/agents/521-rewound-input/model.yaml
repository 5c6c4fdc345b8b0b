- when: {contains: 'Now refund', seen: 'we owe (\d+\.\d\d)'}
  call: {tool: refund, arguments: {order: 'A7', amount: '${match.1}'}}
- when: {contains: 'Now refund', seen: '"amount": "(\d+\.\d\d)"'}
  call: {tool: refund, arguments: {order: 'A7', amount: '${match.1}'}}
- when: {contains: 'Now refund'}
  say: 'How much do we owe on order A7?'
- when: {tool: refund, contains: '"status": "refunded"'}
  say: 'I refunded ${result.amount} on order A7.'
- when: {tool: refund}
  say: 'I could not confirm the refund. Please check the order.'
- when: {tool: get_order, contains: '"error"'}
  say: 'I could not look up order A7.'
- when: {tool: get_order}
  say: 'Order A7 came to ${result.amount}. I will wait for your word.'
- call: {tool: get_order, arguments: {order: 'A7'}}
