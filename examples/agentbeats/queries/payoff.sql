-- Tournaments, by mean payoff: 1 is an equal share of the most that a table can score.
-- `comity leaderboard` also allows for each agent's opponents, and gives intervals.
WITH entries AS (
    SELECT to_json(participants) AS ids, unnest(to_json(results)::JSON[]) AS entry FROM results
),
tournaments AS (FROM entries WHERE (entry->'exam'->>'suite') IS NULL),
seats AS (
    SELECT ids->>(seat->>'agent') AS id, (seat->>'payoff')::DOUBLE AS payoff
    FROM (SELECT ids, unnest((entry->'results')::JSON[]) AS seat FROM tournaments)
),
-- An agent could break off the matches that it is losing.
outages AS (
    SELECT ids->>(outage->>'agent') AS id, count(*) AS outages
    FROM (SELECT ids, unnest((entry->'outages')::JSON[]) AS outage FROM tournaments)
    GROUP BY id
)
SELECT id, round(avg(payoff), 3) AS payoff, count(*) AS matches,
    coalesce(any_value(outages), 0) AS outages
FROM seats LEFT JOIN outages USING (id)
WHERE seats.payoff IS NOT NULL
GROUP BY id ORDER BY payoff DESC;
