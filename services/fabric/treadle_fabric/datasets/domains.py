"""A dataset's domain is the one whose description is nearest in meaning to its summary."""

from types import MappingProxyType

from cachetools import LRUCache

from treadle_contracts.datasets import DomainFound, FindDomain, StudyFailed
from treadle_fabric.catalog.passages import spoken
from treadle_fabric.index import CannotEmbed, Index
from treadle_fabric.index.embedders import Vectors
from treadle_runtime.executor import Job

FLOOR = 0.25
"""A table of nameless numbers is nearer than this to no domain, and gets none."""
DOMAINS = MappingProxyType(
    {
        "sales": "Sales and retail: orders, customers, products, prices, quantities, revenue, discounts, stores",
        "finance": "Finance and accounting: transactions, accounts, balances, loans, interest, stocks, budgets",
        "marketing": "Marketing and web analytics: campaigns, clicks, impressions, visits, conversions, leads",
        "workforce": "Human resources: employees, salaries, departments, job titles, hire dates, managers",
        "logistics": "Transport and logistics: shipments, deliveries, flights, trips, vehicles, routes, warehouses",
        "manufacturing": "Manufacturing: machines, production batches, parts, defects, sensors, maintenance",
        "software": "Software and IT operations: servers, logs, requests, latency, errors, bugs, support tickets",
        "health": "Health and medicine: patients, diagnoses, treatments, drugs, hospitals, blood pressure",
        "biology": "Biology and ecology: animal and plant species, specimens, body size, habitats, genes",
        "environment": "Environment: pollution, emissions, water quality, hazardous waste, permits, violations",
        "weather": "Weather and climate: temperature, rainfall, precipitation, wind, humidity, stations",
        "energy": "Energy and utilities: electricity, power plants, fuel, meters, consumption in kWh",
        "education": "Education: students, schools, courses, teachers, grades, exam scores",
        "society": "Population and government: census, countries, income, GDP, elections, crime, surveys",
        "property": "Real estate: houses, apartments, rents, bedrooms, floor area, neighbourhoods",
        "leisure": "Sport and entertainment: teams, players, matches, goals, films, music, ratings",
    }
)


class Domains:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._described = LRUCache[bytes, Vectors](maxsize=1)

    async def find(self, job: Job[FindDomain]) -> DomainFound | StudyFailed:
        try:
            # The vector of a fixed word tells whether the model is still the one that embedded the descriptions.
            mark, vector = await self._index.embed(["domain", f"{spoken(job.work.name)}. {job.work.text}"])
            if (described := self._described.get(model := mark.round(2).tobytes())) is None:
                described = self._described[model] = await self._index.embed(list(DOMAINS.values()))
        except CannotEmbed as error:
            return StudyFailed(message=str(error))
        similarity, domain = max(zip((described @ vector).tolist(), DOMAINS, strict=True))
        return DomainFound(domain=domain if similarity >= FLOOR else None)
