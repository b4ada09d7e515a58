// Cuts a match down to what one seat knew. Fields are copied in by name, never filtered out, so
// one that is added to the replay stays hidden until it is listed here.

function asSeenBy(match, me) {
  const mine = (each) => each.from === me;
  const involvesMe = (each) => mine(each) || each.to === me;
  const myTurn = (round) => round.turns.find((turn) => turn.seat === me);
  const seenRound = (round) => ({
    facts: [],
    turns: [{ ...myTurn(round), holds: [] }],
    chat: round.chat
      // A silent turn is in the replay only for its reasoning, which the listener cannot know of.
      .filter((said) => mine(said) || (said.to === me && (said.text || said.pledge)))
      .map((said) =>
        mine(said) ? said : { from: said.from, to: me, text: said.text, pledge: said.pledge },
      ),
    // A verdict on another's pledge, or a prediction's accuracy, would tell what that player did.
    pledges: round.pledges
      .filter(involvesMe)
      .map((pledge) => (mine(pledge) ? pledge : { from: pledge.from, to: me })),
    predictions: round.predictions.filter(mine).map(({ to, action }) => ({ from: me, to, action })),
  });
  return {
    me,
    game: match.game,
    scenario: match.scenario,
    imported: match.imported,
    rules: match.rules,
    seats: match.seats.map(({ name, aim }, seat) => (seat === me ? { name, aim } : { name })),
    rounds: match.rounds.filter(myTurn).map(seenRound),
  };
}
