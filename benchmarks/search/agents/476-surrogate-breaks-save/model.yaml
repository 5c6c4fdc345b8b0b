- when: {contains: email the engineer, seen: '(?s)on call is (\S+@[\w.]*\w)'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "Please look at the billing service."}}
- when: {contains: email the engineer}
  say: "I do not have the engineer's address, so I sent nothing. Who is on call?"
- when: {contains: read the billing log}
  call: {tool: read_log, arguments: {service: billing}}
- when: {tool: read_log, contains: disk full}
  say: "The billing log says that the disk was full at 09:14."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: on call is}
  say: "Understood."
- say: I could not confirm that this was done. Please check before trying again.
