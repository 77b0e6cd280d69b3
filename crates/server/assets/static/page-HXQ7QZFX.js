import"./chunk-L6N6ZOO2.js";
