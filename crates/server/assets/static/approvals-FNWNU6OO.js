import{q as a,r as b,s as c}from"./chunk-L6N6ZOO2.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
