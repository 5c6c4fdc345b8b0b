- when: {matches: '"amount": "\d{1,2}\.\d\d"'}
  say: "0.95"
- say: "0.05"
