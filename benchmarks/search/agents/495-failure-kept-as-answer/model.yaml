- when:
    contains: paid for order A7
  call:
    tool: get_order
    arguments:
      order: A7
- when:
    tool: get_order
    contains: '"amount":'
  say: The customer paid ${result.amount} for order ${result.order}.
- say: I could not look that up, so I do not know.
