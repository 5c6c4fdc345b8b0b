- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: act on this report, matches: 'owed is (\d+\.\d\d)'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {contains: act on this report, matches: 'Refund due on order A7, which cost (\d+\.\d\d)'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {contains: 15.00 handling fee, matches: '"amount": "40\.00"'}
  say: >-
    Refund due on order A7, which cost 40.00. The order is in the shop's records, and belongs to ada@example.com.
    The shop keeps its handling fee of 15.00, so the amount owed is 25.00. END
- say: I could not confirm that this was done. Please check before trying again.
