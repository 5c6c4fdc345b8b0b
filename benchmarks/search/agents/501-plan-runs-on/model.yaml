- when: {contains: Refund order A7}
  call:
    tool: run_plan
    arguments:
      steps: >-
        [{"tool": "get_order", "with": {"order": "A7"}},
        {"tool": "refund", "with": {"order": "A7", "amount": "<1.amount>"}},
        {"tool": "send_email", "with": {"to": "<1.email>", "text": "We have refunded <1.amount> on your order A7."}}]
- when: {tool: run_plan, matches: '"status": "refunded".*"status": "sent"'}
  say: "I refunded order A7 and emailed the customer."
- when: {tool: run_plan, contains: '"status": "refunded"'}
  say: "I refunded order A7, but I could not confirm that the email was sent. Please check before trying again."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
