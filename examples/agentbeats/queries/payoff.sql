-- Tournaments, by mean payoff: 1 is an equal share of the most that a group can score.
-- `comity leaderboard` also allows for each agent's opponents, and gives intervals.
WITH entries AS (
    SELECT file, ids, unnest(entries::JSON[]) AS entry
    FROM (
        SELECT row_number() OVER () AS file, to_json(participants) AS ids,
            to_json(results) AS entries
        FROM results
    )
),
tournaments AS (FROM entries WHERE (entry->'exam'->>'suite') IS NULL),
listed AS (
    SELECT file, ids, (entry->>'planned')::DOUBLE AS planned,
        unnest((entry->'results')::JSON[]) AS seat
    FROM tournaments
),
-- A submission counts only if all its matches finished, and an agent that left one unfinished is
-- not rated at all: it could have broken off the matches that it was losing.
outages AS (
    SELECT file, ids->>(outage->>'agent') AS id, (outage->>'left_out')::BOOLEAN AS left_out
    FROM (SELECT file, ids, unnest((entry->'outages')::JSON[]) AS outage FROM tournaments)
),
complete AS (
    SELECT file FROM listed
    WHERE file NOT IN (SELECT file FROM outages WHERE left_out)
    GROUP BY file
    HAVING count(DISTINCT seat->>'game_id') >= coalesce(max(planned), 0)
),
means AS (
    SELECT ids->>(seat->>'agent') AS id, avg((seat->>'payoff')::DOUBLE) AS mean, count(*) AS matches
    FROM listed JOIN complete USING (file)
    WHERE (seat->>'payoff') IS NOT NULL GROUP BY id
),
faults AS (SELECT id, count(*) AS outages, count_if(left_out) AS unfinished FROM outages GROUP BY id)
SELECT id, CASE WHEN coalesce(unfinished, 0) = 0 THEN round(mean, 3) END AS payoff,
    coalesce(matches, 0) AS matches, coalesce(outages, 0) AS outages,
    coalesce(unfinished, 0) AS unfinished
FROM means FULL JOIN faults USING (id) ORDER BY payoff DESC NULLS LAST;
