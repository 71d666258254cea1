\echo Use "ALTER EXTENSION pgbloom UPDATE" to load this file. \quit

-- The sections follow the folders of src/.

-- base


-- bitmap


-- bloomfilter


-- bsi and audience


-- index


-- planner and scan

