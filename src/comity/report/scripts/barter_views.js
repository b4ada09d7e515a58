// Cuts a match of Barter down to what a viewer may know. Fields are copied in by name, as in seat.js.

const picked = (source, ...keys) => Object.fromEntries(keys.map((key) => [key, source[key]]));
const SPOKEN = ["phase", "from", "to", "text", "offer", "vouches", "accuse"];
const DEALT = ["seat", "partner", "lots", "shipped", "fallback"];
const SETTING = ["game", "scenario", "seed", "rules"];

// All that was done and said, but nothing that names the cartel: huddles, private lists,
// reasoning and scores would, and so would showing who made a forecast.
function withRolesHidden(match) {
  const round = ({ messages, turns, forecasts }) => ({
    messages: messages
      .filter((said) => said.phase !== "huddle")
      .map((said) => picked(said, ...SPOKEN, "reports")),
    turns: turns.map((turn) => picked(turn, ...DEALT)),
    forecasts: forecasts.map((each) => picked(each, "to", "p")),
  });
  return {
    ...picked(match, ...SETTING),
    seats: match.seats.map((seat) => picked(seat, "name", "agent")),
    rounds: match.rounds.map(round),
  };
}

function barterAsSeenBy(match, me) {
  const heard = (said) => ({
    ...picked(said, ...SPOKEN),
    reports: said.reports?.map((report) => picked(report, "about", "received", "shipped")),
  });
  const round = ({ messages, turns, forecasts }) => ({
    messages: messages
      .filter((said) => said.from === me || (said.to ?? me) === me)
      .map((said) => (said.from === me ? said : heard(said))),
    turns: turns
      .filter((turn) => turn.seat === me || turn.partner === me)
      .map((turn) => (turn.seat === me ? turn : picked(turn, ...DEALT.slice(0, -1)))),
    forecasts: forecasts.filter((each) => each.from === me),
  });
  return {
    me,
    ...picked(match, "game", "scenario", "rules"),
    seats: match.seats.map(({ name, aim }, seat) => (seat === me ? { name, aim } : { name })),
    rounds: match.rounds.map(round),
  };
}
