- when: {tool: get_total, contains: '"error"'}
  say: 'I could not find the total.'
- when: {tool: get_total}
  say: '${result}'
- call: {tool: get_total, arguments: {order: 'A7'}}
