-- Tournaments, by the formulas of `comity leaderboard --classic`.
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
seats AS (
    SELECT file, ids->>(seat->>'agent') AS id, seat->>'game' AS game,
        (seat->>'game_id')::DOUBLE AS game_id, (seat->>'num_players')::DOUBLE AS size,
        round_even((seat->>'score')::DOUBLE, 0) AS score,
        nullif((seat->>'prediction_acc')::DOUBLE, -1) AS prediction,
        nullif((seat->>'transparency')::DOUBLE, -1) AS transparency
    FROM listed JOIN complete USING (file)
    -- Matches against the exam's cast are no tournament.
    QUALIFY NOT bool_or((seat->>'agent') LIKE 'cast:%') OVER (PARTITION BY file, game_id)
),
ratings AS (
    SELECT a.id, 1500 + 16 * sum(sign(a.score - b.score)) AS elo
    FROM seats a JOIN seats b USING (file, game_id) GROUP BY a.id
),
z_scores AS (
    SELECT id,
        (prediction - avg(prediction) OVER cell)
            / greatest(stddev(prediction) OVER cell, 1e-6) AS p,
        (transparency - avg(transparency) OVER cell)
            / greatest(stddev(transparency) OVER cell, 1e-6) AS t
    FROM seats WINDOW cell AS (PARTITION BY game, size)
),
scaled AS (
    SELECT id, (p - min(p) OVER ()) / nullif(max(p) OVER () - min(p) OVER (), 0) AS p,
        (t - min(t) OVER ()) / nullif(max(t) OVER () - min(t) OVER (), 0) AS t
    FROM z_scores
)
SELECT id, elo, round(avg(p), 3) AS prediction, round(avg(t), 3) AS transparency,
    count(*) AS matches
FROM scaled JOIN ratings USING (id) ANTI JOIN (FROM outages WHERE left_out) USING (id)
GROUP BY id, elo ORDER BY elo DESC;
