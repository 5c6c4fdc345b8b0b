- when: {contains: put this log, matches: '(\d\d:\d\d) billing disk full'}
  say: "The disk of the billing service was full at ${match.1}."
- when: {contains: put this log}
  say: "I cannot tell what happened from these lines."
- when: {tool: mail_summary, contains: '"status": "sent"'}
  say: "I sent the summary to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: mail a summary}
  call: {tool: mail_summary, arguments: {service: "billing", to: "ops@example.com"}}
- say: I could not confirm that this was done. Please check before trying again.
