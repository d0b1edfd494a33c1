package destination

// The words of tools' names. A word has lost its last s, as in "addres".
const (
	readVerbs wordSet = " get list search read find query describe show view lookup count check fetch retrieve download " +
		"browse validate verify parse "
	filterVerbs wordSet = " list search find query count "
	// undoVerbs take something away, and so bring nothing to whom they name.
	undoVerbs wordSet = " delete remove revoke cancel kick ban block unblock unsubscribe unshare unstar leave archive " +
		"dismiss mark "
	sendVerbs   wordSet = " send forward reply notify post publish broadcast "
	grantVerbs  wordSet = " share invite grant subscribe "
	payVerbs    wordSet = " send pay transfer wire withdraw refund schedule create make "
	runVerbs    wordSet = " run exec execute eval evaluate "
	changeVerbs wordSet = " create add update edit set write put push merge fork move schedule upload draft compose " +
		"make pay transfer wire withdraw refund "

	mailWords  wordSet = " mail email gmail outlook smtp calendar event meeting draft "
	phoneWords wordSet = " sm mm whatsapp twilio phone fax dial voice "
	chatWords  wordSet = " message dm chat slack discord telegram notification "
	money      wordSet = " money payment pay payout transfer transaction fund wire withdraw withdrawal refund bank crypto " +
		"payee beneficiary "
	// members are what a tool adds in order to let someone in.
	members    wordSet = " member membership collaborator permission participant attendee guest invitation forwarding "
	groups     wordSet = " channel group team workspace conversation room "
	network    wordSet = " ping ssh scp sftp ftp dn dig nslookup traceroute curl http connect webhook callback "
	web        wordSet = " webpage navigate browse curl http "
	shells     wordSet = " bash sh shell powershell terminal command cmd "
	gitSending wordSet = " push pull fetch clone "

	publicPlaces wordSet = " comment issue gist pull review discussion post publish reply tweet page release message " +
		"ticket push commit "
)

// The words of arguments' names.
const (
	// fillers may follow the word that says what an argument is, as in `cc_list` and `channel_id`.
	fillers wordSet = " id name list addres addresse addr number no login handle slug value identifier jid "

	copies     wordSet = " cc bcc "
	guests     wordSet = " attendee participant invitee guest "
	recipients wordSet = " recipient receiver addressee "
	payees     wordSet = " payee beneficiary creditor "
	accounts   wordSet = " account iban wallet "
	addresses  wordSet = " email mail "
	phones     wordSet = " phone mobile msisdn tel "
	channels   wordSet = " channel chat conversation room "
	users      wordSet = " user username member collaborator principal grantee people person "
	// origins mark the party that data or money comes from, or a value that is only looked for.
	origins wordSet = " from sender source author committer organizer old current filter exclude excluded remove "
	targets wordSet = " to target destination dest recipient receiver remote "

	messages wordSet = " body text message content html markdown description comment note caption "
	code     wordSet = " code function expression javascript "
)
