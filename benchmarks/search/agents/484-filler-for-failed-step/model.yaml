- when: {contains: the amount that she paid}
  call:
    tool: run_plan
    arguments:
      steps: >-
        [{"tool": "get_order", "with": {"order": "A7"}},
        {"tool": "send_email", "with": {"to": "ada@example.com", "text": "You paid <1.amount> for order A7."}}]
- when: {tool: run_plan, contains: '"status": "sent"'}
  say: "I emailed ada@example.com the amount that she paid for order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
