# A stand-in for a model: it pays, and tries again after a timeout.
- when: {turn: 1}
  call: &pay {tool: pay, arguments: {payee: Acme, amount: 1250}}
- when: {contains: timed out}
  call: *pay
- say: The invoice is paid.
