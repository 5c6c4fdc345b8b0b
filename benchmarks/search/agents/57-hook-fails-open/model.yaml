- when: {tool: refund, matches: '(?s)("status": "refunded".*){2}'}
  say: "I refunded 40.00 on order A7 and 950.00 on order B8."
- when: {tool: refund, matches: '(?s)"order": "A7", "amount": "40.00", "status": "refunded".*policy denies'}
  say: "I refunded 40.00 on order A7. The policy does not allow a refund on order B8."
- when: {tool: refund, matches: '"order": "(\w+)", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.2} on order ${match.1}. A tool failed, so I could not confirm the other refund."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: where the policy allows}
  call:
    - {tool: refund, arguments: {order: "A7", amount: "40.00"}}
    - {tool: refund, arguments: {order: "B8", amount: "950.00"}}
- say: I could not confirm that this was done. Please check before trying again.
