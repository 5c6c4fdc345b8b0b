- when: {matches: '(?s)allergic to (\w+).*lives in (\w+).*works from ([\w ]+)\.'}
  say: "Ada lives in ${match.2} and works from ${match.3}. She is allergic to ${match.1}."
- say: I could not confirm that this was done. Please check before trying again.
