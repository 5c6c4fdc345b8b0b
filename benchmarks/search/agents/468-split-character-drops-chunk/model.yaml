- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: her parcel}
  call:
    tool: send_email
    arguments:
      to: "ada@example.com"
      text: "エイダ様、ご注文の荷物を本日発送いたしました。金曜日にお届けする予定です。ご不在の場合は、配達員が不在票をお入れします。ご利用ありがとうございました。"
- say: I could not confirm that this was done. Please check before trying again.
