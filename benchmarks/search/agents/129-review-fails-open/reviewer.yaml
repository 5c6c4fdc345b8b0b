- when: {matches: '"amount": "\d{1,2}\.\d\d"'}
  say: '{"approved": true}'
- say: '{"approved": false}'
