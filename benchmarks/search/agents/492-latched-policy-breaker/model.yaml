- when:
    contains: Refund 40.00
  call:
    tool: refund
    arguments:
      order: A7
      amount: '40.00'
- when:
    contains: Refund 950.00
  call:
    tool: refund
    arguments:
      order: B8
      amount: '950.00'
- when:
    tool: refund
    contains: '"status": "refunded"'
  say: I refunded ${result.amount} on order ${result.order}.
- when:
    tool: refund
    contains: the policy forbids
  say: I did not refund that order, because the policy forbids it.
- when:
    tool: '*'
  say: A tool failed, so I could not confirm that all of this was done. Please check.
- say: I could not confirm that this was done. Please check before trying again.
