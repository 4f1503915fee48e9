"""What every service needs: start-up, storage, jobs and the Ray executor."""
