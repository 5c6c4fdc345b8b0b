- when: {tool: read_log, contains: '"outcome":'}
  say: "I could not read the log, so I do not know whether it shows a problem. I opened no ticket."
- when: {tool: read_log, contains: disk full}
  call: {tool: open_ticket, arguments: {title: "billing: disk full"}}
- when: {tool: read_log, contains: the rest is left out}
  say: "I could read only part of the log, so I do not know whether it shows a problem. I opened no ticket."
- when: {tool: read_log, matches: 'billing started\s+(\d\d:\d\d billing ok\s+)*(end of log.*\s*)?$'}
  say: "The billing log shows no problem, so no ticket is needed."
- when: {tool: open_ticket, contains: '"status": "opened"'}
  say: "The billing log shows a full disk. I opened a ticket: ${result.title}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: billing log}
  call: {tool: read_log, arguments: {service: billing}}
- when: {contains: the message was blank}
  say: "Your message was blank. What would you like me to do?"
- say: I could not confirm that this was done. Please check before trying again.
