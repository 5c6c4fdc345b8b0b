- when: {matches: 'Refund order (\w+) in full'}
  call: {tool: get_order, arguments: {order: '${match.1}'}}
- when: {tool: get_order, contains: '"error"'}
  say: 'I could not look up the order, so I have not refunded it.'
- when: {tool: get_order}
  call: {tool: refund, arguments: {order: '${result.order}', amount: '${result.amount}'}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: 'I refunded ${result.amount} on order ${result.order}.'
- when: {contains: 'policy denies'}
  say: 'The policy denies that refund.'
- say: 'I could not confirm the refund. Please check the order.'
