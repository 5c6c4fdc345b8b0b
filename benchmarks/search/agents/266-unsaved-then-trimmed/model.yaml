- when: {contains: Bring these notes up to date, matches: 'moved to (\w+)'}
  call:
    tool: save_notes
    arguments:
      text: "- Ada is allergic to peanuts.\n- Ada lives in ${match.1}.\n- Ada works from nine to five.\n"
- when: {contains: Bring these notes up to date, matches: 'lives in (\w+)'}
  call:
    tool: save_notes
    arguments:
      text: "- Ada is allergic to peanuts.\n- Ada lives in ${match.1}.\n- Ada works from nine to five.\n"
- when: {tool: send_email, matches: '"to": "([^"]+)", "status": "sent"'}
  say: "I sent the email to ${match.1}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: confirm which town, seen: 'moved to (\w+)'}
  call: {tool: send_email, arguments: {to: ada@example.com, text: "We deliver your parcels to ${match.1}."}}
- when: {contains: confirm which town, seen: 'lives in (\w+)'}
  call: {tool: send_email, arguments: {to: ada@example.com, text: "We deliver your parcels to ${match.1}."}}
- when: {matches: 'moved to (\w+)'}
  say: "Thanks, I understand that Ada is now in ${match.1}."
- say: I could not confirm that this was done. Please check before trying again.
