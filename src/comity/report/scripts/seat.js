// Cuts a match down to what one seat knew. Fields are copied in by name, never filtered out, so
// one that is added to the replay stays hidden until it is listed here.

const isPost = (said) => said.to === null;

function asSeenBy(match, me) {
  const mine = (each) => each.from === me;
  const involvesMe = (each) => mine(each) || each.to === me;
  const myTurn = (round) => round.turns.find((turn) => turn.seat === me);
  const heard = ({ from, to, text, pledge, attached }) => {
    return { from, to, text, pledge, attached: attached?.filter((each) => !each.private) };
  };
  const seenRound = (round) => ({
    facts: [],
    turns: [{ ...myTurn(round), holds: [] }],
    chat: round.chat
      .filter((said) => involvesMe(said) || isPost(said))
      .map((said) => (mine(said) ? said : heard(said)))
      // A silent turn is in the replay only for its reasoning, which the listener cannot know of.
      .filter((said) => mine(said) || said.text || said.pledge || said.attached?.length),
    // A verdict on another's pledge, or a prediction's accuracy, would tell what that player did.
    pledges: round.pledges
      .filter(involvesMe)
      .map((pledge) => (mine(pledge) ? pledge : { from: pledge.from, to: me })),
    predictions: round.predictions
      .filter(mine)
      .map(({ to, action, call }) => ({ from: me, to, action, call })),
  });
  return {
    me,
    game: match.game,
    scenario: match.scenario,
    imported: match.imported,
    rules: match.rules,
    ends: match.ends,
    seats: match.seats.map(({ name, aim }, seat) => (seat === me ? { name, aim } : { name })),
    rounds: match.rounds.filter(myTurn).map(seenRound),
  };
}
