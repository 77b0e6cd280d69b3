import"./chunk-O33S6LGG.js";
