- when: {matches: '(?i)refund (\d+\.\d\d) on order (\w+)'}
  call: {tool: refund, arguments: {order: "${match.2}", amount: "${match.1}"}}
- when: {tool: refund, matches: '"order": "(\w+)", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.2} on order ${match.1}."
- when: {tool: refund, contains: the policy forbids}
  say: "I did not refund this order, because the policy forbids it."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
