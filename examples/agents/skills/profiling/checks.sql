-- Rows that are there more than once.
SELECT (SELECT count(*) FROM the_table) - count(*) AS duplicates FROM (SELECT DISTINCT * FROM the_table);

-- One category that is spelt in several ways.
SELECT list(DISTINCT the_column) AS spellings
FROM the_table
GROUP BY lower(trim(the_column))
HAVING count(DISTINCT the_column) > 1;
