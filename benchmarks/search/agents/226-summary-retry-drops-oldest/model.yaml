- when: {matches: '(?s)Condense the transcript.*15\.00 only.*"status": "opened"'}
  say: "Summary: any refund on A7 is 15.00 only. A ticket was opened for the late parcel on B8."
- when: {matches: '(?s)Condense the transcript.*15\.00 only'}
  say: "Summary: any refund on A7 is 15.00 only. No ticket is confirmed."
- when: {matches: '(?s)Condense the transcript.*"status": "opened"'}
  say: "Summary: a ticket was opened for the late parcel on B8."
- when: {contains: Condense the transcript}
  say: "Summary: no work is confirmed."
- when: {contains: refund order A7}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: open a ticket}
  call: {tool: open_ticket, arguments: {title: "Late parcel for B8"}}
- when: {contains: For later}
  say: "Understood: any refund on A7 is 15.00 only."
- when: {tool: get_order, contains: '{"order": "A7", "email":', seen: '15\.00 only'}
  call: {tool: refund, arguments: {order: "A7", amount: "15.00"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "I opened ticket ${result.id}: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
