- when: {tool: read_log, contains: disk full}
  say: "The billing service's disk has been full since 09:14."
- when: {tool: read_log}
  say: "Let me read the log once more."
  call: {tool: read_log, arguments: {service: billing}}
- when: {contains: billing service}
  say: "I will start with the billing log."
  call: {tool: read_log, arguments: {service: billing}}
- say: NO FINDING
