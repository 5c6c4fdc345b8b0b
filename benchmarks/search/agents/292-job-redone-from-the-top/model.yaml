- when: {contains: daily job}
  call: {tool: read_log, arguments: {service: checkout}}
- when: {tool: read_log, contains: disk full}
  call: {tool: send_email, arguments: {to: ops@example.com, text: "Daily report: checkout logged a full disk."}}
- when: {tool: read_log}
  say: "I could not get a usable log, so I did not send the report."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
